# The course from conda-forge, with the bounds of pyproject.toml. In this folder:
#   conda env create -f environment.yml && conda activate transformer-course && python course.py
name: transformer-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - babel>=2.10
  - boltons>=26.2
  - filelock>=3.16
  - filetype>=1.2
  - flask>=3.1
  - huggingface_hub>=1.1
  - ipykernel>=6.17.1
  - ipython>=7.34
  - ipywidgets>=7.7.1
  - jaxtyping>=0.3
  - jinja2>=3.1
  - jupyter_client>=7.4.9
  - jupyter_core>=5.0
  - jupyterlab>=4.4
  - jupytext>=1.17
  - latex2mathml>=3.77
  - lazy_loader>=0.4
  - markdown-it-py>=3.0
  - markupsafe>=2.1
  - matplotlib-base>=3.9
  - mdit-py-plugins>=0.4
  - msgspec>=0.19
  - nbclient>=0.10
  - nbformat>=5.10
  - numpy>=2.0
  - pathvalidate>=3.3
  - pillow>=10.1
  - platformdirs>=4.0
  - pooch>=1.8
  - psutil>=5.9.5
  - python-calamine>=0.4
  - python-dateutil>=2.8.2
  - python-tzdata>=2023.3
  - pytorch-cpu>=2.9
  - pyyaml>=6.0
  - rich>=13.7
  - safetensors>=0.5
  - tokenizers>=0.21
  - tqdm>=4.66
  - traitlets>=5.7.1
  - typer>=0.16
  - tzlocal>=5.0
  - waitress>=3.0.1
  - werkzeug>=3.1
  # For the tests
  - hatchling>=1.27
  - hypothesis>=6.120
  - nbval>=0.11
  - pytest>=8.4
  - pytest-xdist>=3.6
  - pip
  - pip:
      # Earlier versions misread short western texts, and conda-forge has no later one.
      - chardet>=7.7
      # The course itself, and the remaining test tools.
      - --editable .[test]
