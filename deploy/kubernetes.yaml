# Deploys one node with a SQLite ledger and TLS. It requires an image built from the Dockerfile, and a certificate
# for rondo.NAMESPACE.svc:
#
#   kubectl create secret tls rondo-tls --cert node.crt --key node.key
#   kubectl apply -f deploy/kubernetes.yaml
#   kubectl exec rondo-0 -- cat /data/admin.token
apiVersion: v1
kind: Service
metadata:
  name: rondo
spec:
  selector: {app: rondo}
  ports:
    - {name: https, port: 7420}
    - {name: nats, port: 7422}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rondo
spec:
  serviceName: rondo
  replicas: 1 # replicas cannot share a SQLite ledger, so each would be a separate installation
  selector:
    matchLabels: {app: rondo}
  template:
    metadata:
      labels: {app: rondo}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # service link variables would collide with the RONDO_ configuration variables
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch # Always would add group permissions to admin.token at each start
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rondo
          image: registry.example.com/rondo:v1.2.3
          args: [serve, --json]
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: RONDO_ADVERTISE, value: "rondo.$(NAMESPACE).svc"}
            - {name: RONDO_TLS_CERT, value: /tls/tls.crt}
            - {name: RONDO_TLS_KEY, value: /tls/tls.key}
          ports:
            - {name: https, containerPort: 7420}
            - {name: nats, containerPort: 7422}
          startupProbe: # the node does not serve HTTP during a ledger migration
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tls, secret: {secretName: rondo-tls}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
