grapnel-threads(1)
