"""What a user would write instead of tiewise, each as a program of its own."""
