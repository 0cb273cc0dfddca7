//! Publishing, planning, inventory and compliance for dscc on Azure.
