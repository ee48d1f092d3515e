"""Makes the provider's events follow the decisions.

One event takes four steps:

1. `listener` meets the provider's call, gets a permit from `issuing`, and puts it in force.
2. `resolvers` answers the provider's own question from that permit.
3. `listener` carries the permit to the fork, thread or pool that builds the event.
4. `gate` withholds the event, or hands it to `sending`, which redacts it once for each backend.

While a needed seam is missing, the remaining ones withhold each event that a rule or a policy may bear on.

Every Airflow process loads the files that list seams, and most never send an event. So those files import
what reads rules or redacts only as their seam is applied.
"""
