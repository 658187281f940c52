"""`python -m skipthought_tf` is the `skipthought` command."""

import sys

from skipthought_tf.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
