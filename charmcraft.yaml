type: charm

# Every platform packs the same files. Only the manifest differs.
platforms:
  all:
    build-on: [ubuntu@24.04:amd64, ubuntu@24.04:arm64]
    build-for: [ubuntu@24.04:all]
  ubuntu@22.04:amd64:
  ubuntu@22.04:arm64:
  ubuntu@22.04:ppc64el:
  ubuntu@22.04:s390x:
  ubuntu@24.04:amd64:
  ubuntu@24.04:arm64:
  ubuntu@24.04:ppc64el:
  ubuntu@24.04:s390x:

parts:
  charm:
    plugin: nil
    source: .
    build-snaps: [astral-uv]
    # The libraries are those for the oldest Python. PyYAML and MarkupSafe work without their
    # compiled parts.
    override-build: |
      cp -r dispatch src lib LICENSE README.md icon.svg "$CRAFT_PART_INSTALL"
      uv export --quiet --frozen --no-default-groups --output-file requirements.txt
      uv pip install --quiet --requirements requirements.txt \
          --python-version 3.10 --python-platform x86_64-manylinux_2_28 \
          --target "$CRAFT_PART_INSTALL/vendor"
      cd "$CRAFT_PART_INSTALL"
      find . \( -name '*.so' -o -name '*.exe' -o -name __pycache__ \) -prune -exec rm -r {} +
      rm -r vendor/bin
