# What `preset: fetch` stands for. Copy any part of it into a server's entry, and change it there.

operations:
  fetch: fetch
urls: [ url ]
