"""The operators' console. A page is a template that reads through the API's own routes, and a form names one."""
