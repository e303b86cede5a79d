# What `preset: memory` stands for. Copy any part of it into a server's entry, and change it there.

operations:
  read_graph: read
  search_nodes: read
  open_nodes: read
  create_entities: write
  create_relations: write
  add_observations: write
  delete_entities: write
  delete_relations: write
  delete_observations: write
places:
  {}
