"""What a checkout page says of an order, and where a card goes in it. Start at `order`."""
