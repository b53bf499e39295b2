"""The networks, the engines that run them, and the rules for giving a label."""
