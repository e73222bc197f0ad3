"""The analyst's questions, asked of one commit. The commands, `Run`, the JSON API and the page all ask them here."""
