"""What every layer needs: errors, text, files, processes, devices and estimates."""
