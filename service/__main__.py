"""`python -m service` is the `modeplan` command."""

from service.cli import main

raise SystemExit(main())
