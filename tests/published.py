"""Small tables from the literature, and scikit-learn's bundled sets. Each has the decision `class`."""

from sklearn import datasets


def _rows(text):
    header, *lines = map(str.split, text.strip().splitlines())
    return [{"id": key, **dict(zip(header, line, strict=True))} for key, line in enumerate(lines, 1)]


# Quinlan, "Induction of decision trees" (1986).
GOLF = _rows("""
Outlook  Temperature Humidity Wind   class
sunny    hot         high     weak   no
sunny    hot         high     strong no
overcast hot         high     weak   yes
rain     mild        high     weak   yes
rain     cool        normal   weak   yes
rain     cool        normal   strong no
overcast cool        normal   strong yes
sunny    mild        high     weak   no
sunny    cool        normal   weak   yes
rain     mild        normal   weak   yes
sunny    mild        normal   strong yes
overcast mild        high     strong yes
overcast hot         normal   weak   yes
rain     mild        high     strong no
""")

# Komorowski, Pawlak, Polkowski and Skowron, "Rough sets: a tutorial" (1999).
HIRING = _rows("""
Diploma Experience French Reference class
MBA     Medium     Yes    Excellent Accept
MSc     High       Yes    Neutral   Accept
MSc     High       Yes    Excellent Accept
MBA     High       No     Good      Accept
MBA     Low        Yes    Neutral   Reject
MCE     Low        Yes    Good      Reject
MSc     Medium     Yes    Neutral   Reject
MCE     Low        No     Excellent Reject
""")


def bundled(name):
    """The UCI set iris, wine or wdbc, as scikit-learn ships it. Its classes are numbered from 1."""
    load = {"iris": datasets.load_iris, "wine": datasets.load_wine, "wdbc": datasets.load_breast_cancer}[name]
    found = load()
    return {**dict(zip(map(str, found.feature_names), found.data.T, strict=True)), "class": found.target + 1}
