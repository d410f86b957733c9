"""Name patterns that support a leak which the values suggest. None is sufficient by itself.

Patterns match the output of `split_name_words`.
"""

import re

_UNIT = r"(time|days?|weeks?|months?|years?|yrs?|d|m|y)"
_ENDPOINT = (
    r"(death|dead|died|deceased|alive|mortality|mort|surviv(al|ed)|expired?|vital|outcome|event"
    r"|status|relapsed?|recur(rence|red)?|progress(ion|ed)|readmi(t|tted|ssion)|discharged"
    r"|cens(or|ored)?|os|pfs|dfs|rfs|dss|target|label|class)"
)
_DEATH = r"death|dead\b|\b(died|deceased|expired|verstorben|decede|fallecido|deceduto|overleden)\b"

FOLLOW_UP = re.compile(
    rf"follow ?up|(?<!5 )\bfu\b|\b(fu|surv|obs|person|{_ENDPOINT}) ?{_UNIT}\b|\bsurvival\b"
    r"|\b(s?los|lenfol|pyears)\b|length of (\w+ )?stay"
    rf"|\b{_UNIT} (to|until|in|on|at|under|of) ({_ENDPOINT}|last|study|risk|observation|hospital)\b"
    rf"|^(\w |[defrs])?(time|days|weeks|months)( (in )?{_UNIT}| \w)?$|{_UNIT} (observed|followed)"
)
TIME = re.compile(
    rf"\b{_UNIT}\b|duration|zeit|dauer|tage\b|\b(duree|jours|mois|dias|meses|tiempo)\b"
)
STAY_TOTAL = re.compile(
    r"\b(charges|bill|billed)\b|\b(tot|total|hospital|stay) ?\w?(cst|costs?|chg|charges?)\b"
    r"|\b(icu|itu|vent|ventilator|ventilation) (free )?days\b"
)
# The whole name is that of an endpoint: "died_1y", "in-hospital mortality".
ENDPOINT = re.compile(
    rf"((\d+|{_UNIT}|in|at|is|all cause|any|hosp(ital)?|icu|cv|overall) ?)*{_ENDPOINT}"
    rf"( ?(\d+|{_UNIT}|{_ENDPOINT}|in|at|within|hosp(ital)?|icu|flag|yn|cause))*"
)
_COURSE = r"follow ?up|\b(relaps|recur|progress|readmi|discharg|censor|surviv|alive)"
LATER = re.compile(rf"{_DEATH}|{_COURSE}|\b(mortality|outcome|event|status|after|final)\b")
LATER_VALUE = re.compile(_COURSE)
SURVIVAL_OUTCOME = re.compile(r"death|dead|died|surviv|status|event|cens|relapse|recur")
VITAL_STATUS = re.compile(_DEATH)
BASELINE = re.compile(
    r"\b(family|fam|father|mother|parent\w*|sibling|spouse|partner|relatives?|child\w*|donor"
    r"|history|hist|hx|prior|previous|prev|past|last (\d+ )?(year|month)s?|before|prevalent"
    r"|baseline|pre|risk score|score|predicted|prob\w*|expected)\b"
)
AGE = re.compile(r"\bage\b")
