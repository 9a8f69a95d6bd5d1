"""Every bound that some facts allow, with no data and no simulation."""
