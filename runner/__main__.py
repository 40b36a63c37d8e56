"""`python -m progressfile.runner`: how we call ourselves where PATH cannot be relied on."""

from progressfile.runner.cli import main

main()
