"""A rule set in words."""

from weftscan.service.grading.rules import UNITS, Rules, rate_names


def _scoring(rules: Rules) -> str:
    units = UNITS[rules.units]
    one, two, three = units.point_limits
    holes = "4" if rules.every_hole_four else f"2 up to {units.small_hole} {units.size} and 4 above"
    return (
        f"Four-point system: 1, 2 and 3 points up to {one}, {two} and {three} {units.size}, and 4 above; "
        f"holes {holes}; at most 4 in any linear {units.length}."
    )


def limits_text(rules: Rules) -> str:
    limits = zip(rules.rate_limits, rate_names(rules.scheme, rules.units), strict=True)
    return " and ".join(f"{limit:g} {what}" for limit, what in limits if limit is not None)


def _sentences(rules: Rules) -> list[str]:
    length, size = UNITS[rules.units].length, UNITS[rules.units].size
    count_in = "cm" if rules.units == "metric" else "inch"
    figures = (
        (rules.longest_running, f"No defect may run for more than {{}} {length}."),
        (rules.least_width, f"The least width between the selvedges is {{}} {size}."),
        (rules.edge_margin or None, f"What lies within {{}} {size} of an edge is disregarded."),
        (rules.seam_points or None, "A seam scores {}."),
        (rules.most_seams, "The number of seams may be {}."),
        (rules.shortest_piece, f"A piece between seams is at least {{}} {length}."),
        (rules.shortest_end_piece, f"A piece between a seam and an end is at least {{}} {length}."),
        (rules.shade_off_style_percent, "The roll's grey may be {}% from the style's."),
        (rules.shade_along_percent, "Shade may vary by {}% along the roll."),
        (rules.shade_across_percent, "Shade may vary by {}% from side to side."),
        (rules.barre_percent, "Barré may be {}%."),
        (rules.skew_percent, "Skew may be {}%."),
        (rules.bow_percent, "Bow may be {}%."),
        (rules.least_picks, f"There are at least {{}} picks per {count_in}."),
        (rules.most_picks, f"There are at most {{}} picks per {count_in}."),
        (rules.least_ends, f"There are at least {{}} ends per {count_in}."),
        (rules.most_ends, f"There are at most {{}} ends per {count_in}."),
        (rules.gap_allowance_percent, "Gaps may cover {}% of the cloth."),
    )
    stated = (text.format(f"{figure:g}") for figure, text in figures if figure is not None)
    return [f"The limit is {limits_text(rules)} of inspected cloth.", *stated]


def rules_text(rules: Rules) -> str:
    sentences = _sentences(rules)
    if (second := rules.for_second_quality()) and (
        own := [each for each in _sentences(second) if each not in sentences]
    ):
        sentences += ["For second quality:", *own]
    return " ".join([_scoring(rules)] * (rules.scheme == "four-point") + sentences)
