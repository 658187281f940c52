"""What an index stores: its rows, and the arrays by which a query finds them."""
