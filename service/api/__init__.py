"""HTTP: routes, option schemas, access and problem documents. Flask and marshmallow live here alone."""
