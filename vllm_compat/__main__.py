import sys

from .tool.main import main

sys.exit(main())
