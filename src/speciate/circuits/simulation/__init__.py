"""What a netlist does at each frequency."""
