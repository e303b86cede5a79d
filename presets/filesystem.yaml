# What `preset: filesystem` stands for. Copy any part of it into a server's entry, and change it there.

operations:
  read_file: read
  read_text_file: read
  read_media_file: read
  get_file_info: read
  read_multiple_files: read
  list_directory: read
  list_directory_with_sizes: read
  directory_tree: read
  search_files: read
  list_allowed_directories: read
  write_file: write
  edit_file: write
  create_directory: write
  move_file: write
paths:
  read_file: { reads: [ path ], reach: entry }
  read_text_file: { reads: [ path ], reach: entry }
  read_media_file: { reads: [ path ], reach: entry }
  get_file_info: { reads: [ path ], reach: entry }
  read_multiple_files: { reads: [ paths ], reach: entry }
  list_directory: { reads: [ path ], reach: names }
  list_directory_with_sizes: { reads: [ path ], reach: names }
  directory_tree: { reads: [ path ], reach: names }
  search_files: { reads: [ path ], reach: names }
  list_allowed_directories: {}
  write_file: { changes: [ path ], reach: entry }
  edit_file: { changes: [ path ], reach: entry }
  create_directory: { changes: [ path ], reach: entry }
  move_file: { changes: [ source, destination ], reach: tree }
