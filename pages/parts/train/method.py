"""Train page widgets for the recipe, selector, classifier and tuner."""

from copy import replace
from functools import partial
from typing import Any

import streamlit as st

from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data import Cohort
from core.formatting import format_count, format_list
from core.model import StudySpec, TrainingConfig, TrainingSpec
from core.optimizers import OPTIMIZERS
from core.reporting import escape_markdown
from core.study import FIELD_LIMITS, RECIPES, build_training_config
from pages.parts.data.editing import bind_spec_widget, edit_spec, update_training
from pages.parts.runs import format_duration
from pages.parts.training import estimate_run_seconds

_OPTIMIZER_OPTIONS = [*OPTIMIZERS, "none"]


def select_method(cohort: Cohort, training: TrainingSpec) -> None:
    st.radio(
        "Recipe",
        RECIPES,
        format_func=lambda name: RECIPES[name].label,
        **bind_spec_widget("train_recipe", training.recipe, _set_recipe),
    )
    config = resolve_method(training)
    with st.container():
        _show_recipe_details(training, config)
    with st.container(gap="xsmall"):
        _select_optimizer(
            config, "selector", "How predictors are chosen", "Every predictor is kept."
        )
    with st.container(gap="xsmall"):
        st.selectbox(
            "How risk is estimated (classifier)",
            CLASSIFIER_NAMES,
            format_func=_format_classifier,
            **bind_setting("classifier", config.classifier),
        )
        st.caption(get_classifier(config.classifier).summary)
        if config.selector != "none" and config.scoring_classifier != config.classifier:
            _show_surrogate_toggle(cohort, training, config)
    with st.container(gap="xsmall"):
        _select_optimizer(
            config, "tuner", "How its settings are tuned", "The usual settings are used."
        )
        if config.tuner != "none" and not get_classifier(config.classifier).space:
            st.caption("This classifier has no settings to tune, so the tuner will not run.")
    _show_restored_settings(training)


def edit_advanced_settings(training: TrainingSpec) -> None:
    defaults = resolve_method(training)
    labels = {
        "budget": "Sets of predictors to try in each fold",
        "tuning_budget": "Settings to try in each fold",
        "outer_fold_count": "Folds that validate the model",
        "inner_fold_count": "Folds that guide the search",
        "seed": "Random seed",
    }
    for name, label in labels.items():
        low, high = FIELD_LIMITS[name]
        binding = bind_setting(name, getattr(training, name))
        st.number_input(
            label, low, high, None, placeholder=f"{getattr(defaults, name):,}", **binding
        )


def resolve_method(training: TrainingSpec) -> TrainingConfig:
    """Resolve only the recipe and its components, which are always valid together."""
    return build_training_config(
        TrainingSpec(training.recipe, training.selector, training.classifier, training.tuner)
    )


def bind_setting(field_name: str, value: object, key_suffix: str = "") -> dict[str, Any]:
    """Return kwargs that bind a widget to a field of the open study's `TrainingSpec`."""

    def set_field(spec: StudySpec, new_value: object) -> StudySpec:
        if field_name == "classifier":
            spec = update_training(spec, params={})
        return update_training(spec, **{field_name: new_value})

    return bind_spec_widget(f"train_{field_name}{key_suffix}", value, set_field)


def _set_recipe(spec: StudySpec, recipe: str) -> StudySpec:
    return replace(spec, training=spec.training.with_recipe(recipe))


def _show_recipe_details(training: TrainingSpec, config: TrainingConfig) -> None:
    recipe = RECIPES[training.recipe]
    if config.recipe == "custom":
        st.caption("Your own combination, with this recipe's way of preparing the data.")
        reset_recipe = partial(_set_recipe, recipe=training.recipe)
        st.button("Back to the recipe", on_click=edit_spec, args=(reset_recipe,))
        return
    st.caption(recipe.summary)
    variants = [
        ("classifier", recipe.classifiers, _format_classifier),
        ("tuner", recipe.tuners, _format_optimizer),
    ]
    for field_name, options, formatter in variants:
        if len(options) > 1 and (value := getattr(config, field_name)) in options:
            binding = bind_setting(field_name, value, "_variant")
            label = f"The recipe's {field_name}s"
            st.pills(label, options, format_func=formatter, required=True, wrap=True, **binding)


def _show_restored_settings(training: TrainingSpec) -> None:
    """A restored study may have settings for which this page has no widget."""
    settings = [f"{name} = {value:g}" for name, value in training.params.items()]
    if training.panel_size:
        settings.append(f"a panel of {format_count(training.panel_size, 'predictor')}")
    if training.panel_cost is not None:
        settings.append(f"a panel costing up to {training.panel_cost:g}")
    if settings:
        st.caption(escape_markdown(f"The restored study also sets {format_list(settings, 10)}."))
        clear_settings = partial(update_training, params={}, panel_size=None, panel_cost=None)
        st.button("Remove these settings", on_click=edit_spec, args=(clear_settings,))


def _select_optimizer(
    config: TrainingConfig, field_name: str, label: str, none_caption: str
) -> None:
    name = st.selectbox(
        f"{label} ({field_name})",
        _OPTIMIZER_OPTIONS,
        format_func=_format_optimizer,
        **bind_setting(field_name, getattr(config, field_name)),
    )
    st.caption(none_caption if name == "none" else OPTIMIZERS[name].summary)


def _show_surrogate_toggle(
    cohort: Cohort, training: TrainingSpec, defaults: TrainingConfig
) -> None:
    config = replace(defaults, budget=training.budget or defaults.budget)
    duration = format_duration(
        estimate_run_seconds(cohort, replace(config, scoring_classifier=config.classifier))
    )
    skip_surrogate = st.toggle(
        f"Search with this classifier itself (about {duration})",
        **bind_setting("skip_surrogate", training.skip_surrogate),
    )
    if not skip_surrogate:
        st.caption(
            f"To save time, sets of predictors are compared with a faster classifier "
            f"({_format_classifier(config.scoring_classifier)}). The model itself is the one "
            "chosen above."
        )


def _format_classifier(name: str) -> str:
    return get_classifier(name).label


def _format_optimizer(name: str) -> str:
    return "None" if name == "none" else OPTIMIZERS[name].label
