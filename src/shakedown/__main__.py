import sys

from shakedown.cli.main import main

sys.exit(main())
