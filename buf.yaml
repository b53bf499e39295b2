version: v2
modules:
  - path: protos
    lint:
      use:
        - STANDARD
        - COMMENTS
      # As in Google's API guidelines, a call returns its resource or a standard operation.
      except:
        - RPC_REQUEST_RESPONSE_UNIQUE
        - RPC_RESPONSE_STANDARD_NAME
  # Copied there by `make lint`.
  - path: build/googleapis
    lint:
      ignore:
        - build/googleapis
