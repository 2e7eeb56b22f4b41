site_name: entrosieve
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation: {anchors: warn}
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            inherited_members: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
nav:
  - index.md
  - curves.md
  - instruments.md
  - images.md
  - screening.md
  - densities.md
  - classifying.md
  - large.md
  - files.md
  - reference.md
  - methods.md
  - methods-curves.md
  - methods-instruments.md
  - methods-samples.md
  - benchmarks.md
  - architecture.md
extra_css: [tables.css]
