# Three gateway replicas. Before you apply this file, push the Dockerfile's image, replace the example.com names, and
# create the secret:
#
#   kubectl create secret generic patchbay --from-literal=store=redis://:PASSWORD@valkey:6379 \
#     --from-literal=ci="$(openssl rand -hex 32)" --from-literal=crm=CRM_API_KEY
apiVersion: v1
kind: ConfigMap
metadata:
  name: patchbay
data:
  patchbay.json: |
    {
      "mcpServers": {
        "crm": {
          "url": "https://crm.example.com/mcp",
          "headers": { "Authorization": "Bearer ${file:/run/secrets/patchbay/crm}", "X-User": "${user:sub}" }
        }
      },
      "auth": { "issuer": "https://id.example.com", "audience": "https://mcp.example.com/mcp" },
      "roles": [
        {
          "claims": { "groups": "support" },
          "rules": [{ "allow": "crm.get_*" }, { "limit": "crm.*", "perMinute": 60 }]
        }
      ],
      "tokens": { "ci": { "token": "${file:/run/secrets/patchbay/ci}", "rules": [{ "allow": "crm.get_*" }] } }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: patchbay
spec:
  replicas: 3
  selector:
    matchLabels: { app: patchbay }
  template:
    metadata:
      labels: { app: patchbay }
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that start with PATCHBAY_.
      enableServiceLinks: false
      # 5 s for the endpoint to be withdrawn, 30 s for the calls in flight, and time to stop the servers.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: patchbay
          image: registry.example.com/patchbay:latest
          args:
            - --config=/etc/patchbay/patchbay.json
            - --allow-host=mcp.example.com
            - --allow-host=$(POD_IP) # for Prometheus
            - --log-format=json
            - --audit=/dev/stdout
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: PATCHBAY_STORE
              valueFrom:
                secretKeyRef: { name: patchbay, key: store }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # The gateway reloads the config and the secret when Kubernetes updates these volumes.
          volumeMounts:
            - { name: config, mountPath: /etc/patchbay, readOnly: true }
            - { name: secret, mountPath: /run/secrets/patchbay, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: patchbay }
        - name: secret
          secret: { secretName: patchbay, defaultMode: 288 } # 0440
        - name: data
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: patchbay
spec:
  selector: { app: patchbay }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: patchbay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: patchbay }
