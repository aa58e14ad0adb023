"""What the console's pages show and do, beyond the JSON API. These routes are private to it.

console/src/types.ts has the shapes of their replies.
"""

from multidraft.gateway.pages import job, requests, review, rows

ROUTES = (*job.ROUTES, *requests.ROUTES, *review.ROUTES, *rows.ROUTES)
UPLOAD = rows.upload  # its body has a limit of its own
