"""Every file that FARM writes goes through here, whole or not at all."""
