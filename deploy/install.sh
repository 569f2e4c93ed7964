#!/bin/sh
# Installs tamiz from the current folder into a virtual environment, with what the services need.
set -eu
pip="$1/bin/pip"
"$pip" install --no-cache-dir --constraint requirements.lock .
# Only the papers' recipes and the demo use these.
"$pip" uninstall --yes spacy spacy-lookups-data thinc blis py-rattler
