"""The executors of the steps that are scripted or have sub-steps, and the node that calls them."""
