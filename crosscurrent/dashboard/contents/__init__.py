"""What each view shows. All of a view's queries are made here, and none while its template is filled."""
