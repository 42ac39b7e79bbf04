"""Times every function, view, route, step and command: against its floor, as history grows, and on outgrown plans."""
