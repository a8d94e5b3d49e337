name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Name the release
        run: |
          echo "RELEASE=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"

      - name: Build the wheel and the chart, which must have the tag's version
        run: |
          sed -i "s|repository: localhost/|repository: $REGISTRY/|" charts/specinference/values.yaml
          make dist
          ls "dist/specinference-$RELEASE-py3-none-any.whl" "dist/specinference-$RELEASE.tgz"

      # vllm-neuron is AWS's image with a check on top, and is not ours to publish.
      - name: Build the images
        run: make image-specinference image-vllm-cpu BUILDER=docker

      - name: Push the images and the chart
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push --all-tags "$REGISTRY/specinference"
          docker push --all-tags "$REGISTRY/vllm-cpu"
          helm push "dist/specinference-$RELEASE.tgz" "oci://$REGISTRY/charts"

      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" dist/*.whl dist/*.tgz --generate-notes --verify-tag
