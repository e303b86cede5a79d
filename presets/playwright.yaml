# What `preset: playwright` stands for. Copy any part of it into a server's entry, and change it there.

sandbox: true
env:
  PLAYWRIGHT_MCP_ISOLATED: "true"
  PLAYWRIGHT_MCP_HEADLESS: "true"
urls: [ url ]
operations:
  browser_navigate: fetch
  browser_navigate_back: fetch
  browser_tabs: fetch
  browser_snapshot: fetch
  browser_find: fetch
  browser_wait_for: fetch
  browser_take_screenshot: fetch
  browser_console_messages: fetch
  browser_network_requests: fetch
  browser_network_request: fetch
  browser_resize: fetch
  browser_hover: fetch
  browser_close: fetch
  browser_click: write
  browser_type: write
  browser_fill_form: write
  browser_select_option: write
  browser_press_key: write
  browser_drag: write
  browser_handle_dialog: write
places:
  {}
