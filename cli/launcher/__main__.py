"""`python -m dmca_launcher`, the form that `accelerate launch -m` runs."""

from . import main

raise SystemExit(main())
