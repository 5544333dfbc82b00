grapnel(1)
