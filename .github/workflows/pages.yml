# Publishes `course site` to GitHub Pages. docs/site.md says how to turn it on.
name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages # a later version waits for the one that is being published

jobs:
  build:
    # Nothing is published until the repository's variable says which worksheets are handed out.
    if: vars.SITE_WORKSHEETS != ''
    runs-on: ubuntu-latest # has npm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v5
        with:
          path: ~/.cache/transformer-course/site
          key: site-${{ hashFiles('course_tools/distribution/site/downloads.txt') }}
      - name: Set up
        run: |
          python course.py setup
          .venv/bin/python -m pip install --constraint constraints.txt --editable ".[site]"
      - name: Build the site
        env:
          WORKSHEETS: ${{ vars.SITE_WORKSHEETS }}
          REPOSITORY: ${{ vars.SITE_REPOSITORY }}
        run: |
          options=(--out "$RUNNER_TEMP/site")
          [ "$WORKSHEETS" = all ] || options+=(--worksheet "$WORKSHEETS")
          [ -z "$REPOSITORY" ] || options+=(--repository "$REPOSITORY")
          python course.py site "${options[@]}"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
