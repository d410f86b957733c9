"""Descriptions of the five published systems, and this implementation's deviations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    short_name: str
    authors: str
    doi: str
    explanation: str
    protocol: str  # The paper's evaluation protocol, as interpreted here.
    deviations: tuple[str, ...]


_NETWORK_DEVIATION = (
    "The paper's text gives no layer sizes. Ours are small enough for a few hundred patients, and "
    "training stops when a set-aside part of the training patients no longer improves."
)
_SCORER_DEVIATION = (
    "The paper names no classifier for judging sets of predictors. We use five nearest neighbours."
)

PAPERS = {
    "hgsapso": Paper(
        "HGSAPSO",
        "Kavi Priya and Saranya (2023)",
        "10.32604/csse.2023.031761",
        "This system keeps every predictor and spends its effort on the classifier's settings. "
        "Candidate settings move like masses that attract one another, the better ones pulling "
        "harder, while all are also drawn to the best found so far. Each is judged on accuracy, "
        "sensitivity and specificity. The paper tunes four classifiers on six diseases, "
        "and compares the hybrid with its two parents: particle swarm (PSO) and gravitational "
        "search (GSA).",
        "The paper mentions ten-fold cross-validation and describes no further patients for "
        "scoring. We therefore tune on ten folds and report the winner's accuracy on those folds.",
        (
            "The paper gives no equation for the hybrid. We use Mirjalili and Hashim's (2010).",
            "Gravitational search follows its original equations, with steps scaled to the range "
            "that is searched.",
            "The paper does not say how its three aims combine. We take their mean.",
            "The ranges of the settings, and the network's 16 units, light weight penalty and 200 "
            "epochs, are our choices.",
            "The tree is pruned as C5.0 prunes, without its subtree raising or boosting.",
            "Gaps are filled with the training patients' median or commonest value before scaling.",
            "The paper does not identify its heart table. We use Cleveland.",
        ),
    ),
    "sflodl-dss": Paper(
        "SFLODL-DSS",
        "Karthikeyan and others (2023)",
        "10.32604/iasc.2023.032585",
        "Sets of predictors are treated as frogs in groups: the worst of each group leaps towards "
        "the best, and the groups are then reshuffled. The chosen predictors go to an autoencoder, "
        "which condenses them to a few numbers, and a gated recurrent unit (GRU) reads those in "
        "order to give the risk. A second search, like foraging bacteria, tunes the network.",
        "The paper reports one 80/20 and one 70/30 split. One split is a matter of luck, so we "
        "draw three of each.",
        (
            "A frog may leap past its target. Otherwise the search shrinks towards its centre.",
            _SCORER_DEVIATION,
            _NETWORK_DEVIATION,
            "The paper does not say what the bacteria tune. We tune the learning rate, weight "
            "decay, dropout, the number of units and the length of the summary.",
            "The bacteria's attraction and repulsion are rescaled so that they cannot swamp the "
            "error rate.",
            "The GRU is the standard one, and the autoencoder rebuilds standardised values.",
        ),
    ),
    "probability-grid": Paper(
        "Probability grid",
        "Akbar and others (2023)",
        "10.32604/cmc.2023.036141",
        "There is no search here. Up to ten regression models, among them trees, support-vector "
        "machines and a Gaussian process, each estimate a patient's probability of disease. Their "
        "answers form a grid with one layer for each model, and a final support-vector machine or "
        "small network reads the grid and decides.",
        "The paper uses three random splits, with 90 patients for training and 213 for testing. "
        "We do the same. Its text gives no accuracy figure to compare with.",
        (
            "The final model learns from each layer's answers for patients that the layer had not "
            "seen, so a layer earns nothing by memorising.",
            "Each layer's answer is clipped to lie between 0 and 1.",
            "The layers' settings are our reading of the MATLAB presets whose names they share. "
            "Fewer layers means the first seven, eight or nine.",
            "The final network is trained by L-BFGS in place of scaled conjugate gradients, and "
            "the final support-vector machine uses the squared hinge loss.",
            "Incomplete patients are left out of training only. Every held-out patient is scored.",
        ),
    ),
    "fshdl-hddc": Paper(
        "FSHDL-HDDC",
        "Dwarakanath and others (2022)",
        "10.1155/2022/1167494",
        "After gaps are filled, training patients whose outcome fits their measurements very badly "
        "are set aside. Sets of predictors then glide towards the best ones like flying squirrels, "
        "and the mirror images of the best are tried too. The classifier pairs convolutions with "
        "long short-term memory (LSTM), and learns how much attention to pay each predictor.",
        "The paper reports ten runs whose counts add up to all 303 patients, and describes no "
        "held-out set. We therefore train on all 303 and score the same 303, ten times.",
        (
            "The paper does not define its residual filter. Ours drops at most 5% of each outcome, "
            "and only ever from the training patients.",
            "Squirrels reflect at the edges of the search, and mirror images are taken about the "
            "population's centre. The usual forms favour choosing no predictors.",
            _SCORER_DEVIATION,
            "The paper describes a network for text. We give it one step for each predictor, and "
            "its attention does not read the LSTM's cell state.",
            _NETWORK_DEVIATION,
        ),
    ),
    "eho-inception": Paper(
        "EHO with Inception",
        "Nandakumar and Subhashini (2024)",
        "10.32604/csse.2023.042294",
        "Incomplete patients are removed, and sets of predictors are treated as clans of "
        "elephants: each follows its matriarch, and the worst of each clan leaves to start afresh. "
        "The chosen predictors go to Inception-ResNet-v2, a network designed for images that views "
        "its input at several widths at once. The paper compares it with a plain convolutional "
        "network and a residual one.",
        "The paper uses the 297 complete patients, with an 80/20 split and ten-fold "
        "cross-validation, and we run both. Its figures are the highest that it lists by epoch; "
        "ours come from the epoch that the training patients chose.",
        (
            "The matriarch moves towards her clan's centre, and restarts are uniform. The usual "
            "forms favour choosing no predictors, or most of them.",
            "The paper's velocity strategy and two tuned settings are undefined, so we omit them.",
            _SCORER_DEVIATION,
            "The networks are one-dimensional, with one block of each kind, no normalisation "
            "layers and no pretrained weights.",
            _NETWORK_DEVIATION,
            "A held-out patient's gaps are filled from the five most similar training patients.",
        ),
    ),
}
