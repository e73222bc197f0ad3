"""RSS, Atom and JSON feeds: polled, spooled durably, and read from the spool."""
