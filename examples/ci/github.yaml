# Save as .github/workflows/deploy.yaml. It plans pull requests and deploys main.
# The secret KUBECONFIG holds a kubeconfig; the image is built from rollwatch's Dockerfile.
name: Deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  rollwatch:
    runs-on: ubuntu-latest
    container:
      image: registry.example.com/tools/rollwatch:1.0.0
      options: --user root # the runner's own steps need to write to the workspace
    env:
      KUBECONFIG: /tmp/kubeconfig
    steps:
      - uses: actions/checkout@v4

      - name: Write the kubeconfig
        env:
          CONTENTS: ${{ secrets.KUBECONFIG }}
        run: umask 077 && printf '%s\n' "$CONTENTS" > "$KUBECONFIG"

      - name: Plan
        if: github.event_name == 'pull_request'
        run: rollwatch plan -n shop --name shop -f deploy/

      # Failures become annotations on the manifests, and the run gets a summary.
      - name: Deploy
        if: github.event_name == 'push'
        run: rollwatch deploy -n shop --name shop -f deploy/ --timeout 15m -o json > result.json

      - name: Keep the result
        if: always() && github.event_name == 'push'
        uses: actions/upload-artifact@v4
        with:
          name: rollwatch-result
          path: result.json
