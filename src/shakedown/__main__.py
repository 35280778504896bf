import gc
import sys

from shakedown.cli.main import main

# A large run is millions of small objects, and searching them often for cycles is slow.
gc.set_threshold(200_000, 30)
sys.exit(main())
