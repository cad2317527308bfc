# Save as .gitlab-ci.yml. It plans merge requests and deploys the default branch.
# KUBECONFIG is a CI/CD variable of type File; the image is built from rollwatch's Dockerfile.
stages: [deploy]

default:
  image:
    name: registry.example.com/tools/rollwatch:1.0.0
    entrypoint: [""]

plan:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - rollwatch plan -n shop --name shop -f deploy/

deploy:
  stage: deploy
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: production
  script:
    - rollwatch deploy -n shop --name shop -f deploy/ --timeout 15m --junit rollwatch.xml -o json > result.json
  artifacts:
    when: always
    paths: [result.json]
    reports:
      junit: rollwatch.xml
