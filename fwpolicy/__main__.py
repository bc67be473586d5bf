from fwpolicy.cli import main

raise SystemExit(main())
