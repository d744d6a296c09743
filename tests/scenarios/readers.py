"""Strict readers of the formats that Python has none for."""
import re
from decimal import Decimal
from html.parser import HTMLParser

LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'


def read_metrics(text):
    """(name, labels) to value."""
    metrics = {}
    assert text.endswith("\n")
    for line in text[:-1].split("\n"):
        if not line.startswith("#"):
            match = re.fullmatch(rf"(\w+)\{{((?:{LABEL},?)+)\}} (?P<value>[\d.]+)", line)
            labels = frozenset((name, re.sub(r"\\(.)", r"\1", value))
                               for name, value in re.findall(LABEL, match[2]))
            assert (match[1], labels) not in metrics
            metrics[match[1], labels] = Decimal(match["value"])
    return metrics


def sum_of(metrics, name, **labels):
    return sum(value for series, value in metrics.items()
               if series[0] == f"procstat_{name}" and series[1] >= set(labels.items()))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.references = [], [], re.findall(r"url\(|@import", text)
        self.in_cell = False
        self.feed(text)

    def count(self, tag):
        return self.tags.count(tag)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.references += [value for name, value in attrs if name.startswith("on") or
                            name in ("src", "href") and not value.startswith(("#", "data:"))]
        if tag in ("tr", "th", "td"):
            self.in_cell = tag == "td"
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "table")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data
