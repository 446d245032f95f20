"""What is said when: forced aligners, and the files that other aligners write."""
