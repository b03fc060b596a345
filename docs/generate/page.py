"""A page of reference, and the public names that it lists."""


def one_line(text):
    return " ".join((text or "").split())


class Page:
    def __init__(self, title, opening):
        self._blocks = [f"# {title}", opening, "<!-- `python docs/generate` writes this page from the code. -->"]
        self.surface = []

    def add(self, *blocks):
        self._blocks += filter(None, blocks)

    def table(self, header, rows):
        lines = [header, ["---"] * len(header), *([one_line(cell).replace("|", "\\|") for cell in row] for row in rows)]
        if rows:
            self.add("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def text(self):
        return "\n\n".join(self._blocks) + "\n"
