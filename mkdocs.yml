site_name: rpe
site_description: Classifiers for data with many features and few rows

nav:
  - Start:
      - Home: index.md
      - Tutorial: tutorial.md
  - Tasks:
      - Replicates, rare classes and missing values: studies.md
      - Evaluating a classifier: evaluation.md
      - Validating a model: validation.md
      - A panel of a few genes: panels.md
      - Another study: another-study.md
      - Sensors and recordings: windows.md
      - Explaining a prediction: explaining.md
      - When not to answer: doubt.md
      - Serving a model: deployment.md
      - What a model reveals: privacy.md
  - Reference:
      - API: api.md
      - Inputs: inputs.md
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Threads and clusters: parallel.md
      - Upgrading: upgrading.md
      - Platforms: platforms.md
  - The published methods:
      - The random projection ensemble: ensemble.md
      - Averaging rules: averaging.md
      - Theory: theory.md
  - Internals:
      - The self-tuning classifier: method.md
      - File format: file-format.md
      - Architecture: architecture.md

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
not_in_nav: /repository/
watch: [README.md, rpe]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
