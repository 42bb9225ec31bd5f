"""The tables and the chart of peer.py."""

from statistics import geometric_mean

BASELINE = "DL Streamer"


class Table:
    """Prints its rows as they come, and keeps each system's rates as multiples of the baseline's."""

    def __init__(self, title, judged=None, target=None):
        """The mean of the system named `judged` is to reach `target`."""
        self.title, self.judged, self.target = title, judged, target
        self.ratios, self.checks, self.notes = {}, [], []
        print(f"\n### {title}\n")
        print("| Clip and model | System | Frames per CPU second | Times DL Streamer | Quality |")
        print("|---|---|---|---|---|")

    def add(self, work, rates, quality):
        for row, (system, rate) in enumerate(rates.items()):
            ratio = rate / rates[BASELINE]
            self.ratios.setdefault(system, []).append(ratio)
            cells = ["" if row else work, system, f"{rate:.0f}", f"{ratio:.2f}", quality.get(system, "")]
            print("|", " | ".join(cells), "|", flush=True)

    def means(self):
        """Only of the systems that ran every case: a mean of the easier ones would flatter."""
        cases = len(self.ratios[BASELINE])
        return {system: geometric_mean(each) for system, each in self.ratios.items() if len(each) == cases}

    def check(self, what, figure, met):
        self.checks.append((f"{self.title}: {what}", figure, met))

    def finish(self):
        for row, (system, mean) in enumerate(list(self.means().items())[1:]):
            print(f"| {'' if row else '**Geometric mean**'} | {system} | | **{mean:.2f}** | |")
        print("", *self.notes, sep="\n", flush=True)
        if self.target:
            mean = self.means()[self.judged]
            self.check(f"{self.target:g} times DL Streamer", f"{mean:.2f}", mean >= self.target)


def chart(tables):
    """An SVG with a bar for each mean, and a mark at each target."""
    left, width, line = 290, 420, 22
    scale = width / max(value for table in tables for value in (*table.means().values(), table.target or 0))
    parts, y = [], 24

    def text(x, y, words, style=""):
        parts.append(f'<text x="{x:.0f}" y="{y}" {style}>{words}</text>')

    text(12, y, "Frames of video per CPU second, as a multiple of DL Streamer on every frame")
    for table in tables:
        y += line + 12
        text(12, y, table.title, 'font-weight="bold"')
        top = y + 4
        for system, mean in table.means().items():
            y += line
            colour = "#9aa3ad" if system.startswith(BASELINE) else "#1f6feb"
            text(left - 8, y, system, 'text-anchor="end"')
            parts.append(f'<rect x="{left}" y="{y - 13}" width="{mean * scale:.1f}" height="16" fill="{colour}"/>')
            text(left + width + 48, y, f"{mean:.2f}", 'text-anchor="end"')
        if table.target:
            x = left + table.target * scale
            parts.append(f'<path d="M{x:.1f} {top}V{y + 7}" stroke="#222" stroke-dasharray="3"/>')
            text(x, top - 4, f"target {table.target:g}", 'text-anchor="middle" font-size="11"')
    size = f'width="{left + width + 60}" height="{y + 18}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
