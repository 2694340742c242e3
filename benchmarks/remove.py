"""Remove a folder if it exists. `spacy project run` has no shell, and keeps quotes on Windows."""

import shutil
import sys

if __name__ == "__main__":
    shutil.rmtree(sys.argv[1], ignore_errors=True)
