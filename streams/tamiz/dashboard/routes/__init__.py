"""Who may use a route is said by its router: see `tamiz.dashboard.app`."""
