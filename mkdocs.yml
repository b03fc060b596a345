# The manual as a site: `mkdocs serve` shows it. tests/app/test_docs.py builds it with --strict.
site_name: Yoked
site_description: One psychophysics protocol for people and models, with the same pixels and the same trial log.

exclude_docs: |
  generate/
  *.py

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false   # so that no page loads anything from another host
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette: {primary: black}

extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\-,:=\[\]()"`/]+|\.(?!\d)'   # so that `max_cost` is found in `run(max_cost=1)`

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Design:
          - protocols.md
          - paradigms.md
          - forms.md
          - items.md
          - matched-sets.md
          - extending.md
          - power.md
      - Run:
          - lab.md
          - recording.md
          - online.md
          - likeness.md
          - models.md
          - providers.md
          - studies.md
          - routing.md
          - neurofeedback.md
      - Analyse and share:
          - analysis.md
          - confidence-models.md
          - paper.md
          - exchange.md
  - Explanation:
      - The method:
          - yoking.md
          - replies.md
          - statistics.md
      - The paradigms:
          - local-global.md
          - control.md
      - The software:
          - validation.md
          - benchmarks.md
          - architecture.md
  - Reference:
      - Designing:
          - gallery.md
          - stimuli.md
          - reference.md
      - Running:
          - api.md
          - sessions.md
          - columns.md
          - limits.md
      - Analysing:
          - report.md
          - measures.md
          - psychophysics.md
      - Terms:
          - glossary.md
